const { changed, prediction } = select("form").elements;
setSentence(select("#explanation"), select("#explanation").textContent);

changed.addEventListener("change", () => {
  const [before, after] = document.querySelectorAll(".stage");
  const outcome = select(".answer .outcome");
  before.hidden = changed.checked;
  after.hidden = outcome.hidden = !changed.checked;
  // The prediction stays locked after switching back.
  select("fieldset").disabled = true;
  select("#locked").hidden = false;
  if (prediction.value) {
    const isRight = prediction.value === select("fieldset").dataset.answer;
    select("#verdict").textContent = isRight ? "You were right." : "Not quite.";
    outcome.classList.add(isRight ? "right" : "wrong");
  }
});
select(".picture").addEventListener("click", (event) => event.target.closest("[data-node]") && changed.click());

// Saving files from the browser, and the SVG and PNG buttons of every chart. Run once in each tab, with page.js.

{
  const [TEXT_COLOR, GRID_COLOR, WHITE, TRANSPARENT] = ["#17202b", "#dde2e8", "#ffffff", "rgba(0,0,0,0)"];
  // Overrides of the theme's settings in an exported file, which cannot load the page's web font.
  const EXPORT_THEME = {
    color: TEXT_COLOR, family: "Arial, Helvetica, sans-serif", bgcolor: TRANSPARENT, backgroundcolor: TRANSPARENT, bordercolor: TRANSPARENT,
    gridcolor: GRID_COLOR, linecolor: GRID_COLOR, tickcolor: GRID_COLOR, zerolinecolor: GRID_COLOR,
  };
  const toExportTheme = (theme) => JSON.parse(JSON.stringify(theme ?? {}), (key, value) => (Object.hasOwn(EXPORT_THEME, key) ? EXPORT_THEME[key] : value));

  const saveFile = (href, download) => Object.assign(document.createElement("a"), { href, download }).click();

  /** Create a button for each of `formats`, which calls `onClick` with its format. */
  const createButtons = (formats, subject, onClick) =>
    formats.map((format) => {
      const [ariaLabel, title] = [`${format} of the ${subject}`, `Download the ${subject} as ${format}`];
      return Object.assign(document.createElement("button"), { textContent: format, ariaLabel, title, onclick: () => onClick(format) });
    });

  /** The chart's live data and layout hold its zoom, its selection and the traces hidden through its legend. */
  async function saveChart({ data, layout, clientWidth: width, clientHeight: height }, format) {
    const exportLayout = {
      font: toExportTheme(layout.font),
      template: { ...layout.template, layout: toExportTheme(layout.template?.layout) },
      paper_bgcolor: WHITE,
      plot_bgcolor: WHITE,
    };
    const options = { format, width, height, scale: format === "png" ? 3 : 1 };
    saveFile(await Plotly.toImage({ data, layout: { ...layout, ...exportLayout } }, options), `chart.${format}`);
  }

  const charts = document.getElementsByClassName("stPlotlyChart");
  function addChartButtons() {
    for (const chart of charts) {
      if (chart.downloads?.isConnected) continue;
      chart.downloads = Object.assign(document.createElement("div"), { className: "chart-downloads" });
      chart.downloads.append(...createButtons(["SVG", "PNG"], "chart", (format) => saveChart(chart.querySelector(".js-plotly-plot"), format.toLowerCase())));
      chart.append(chart.downloads);
    }
  }
  new MutationObserver(addChartButtons).observe(document.body, { childList: true, subtree: true });
  // Charts may be drawn before this file has loaded.
  addChartButtons();

  // A field sends its value when it loses focus, so a download that is clicked next would still have the old content.
  // That click is deferred: the server echoes a sequence number in a run that has the value, and the click follows it.
  const BUTTON_SELECTOR = ".stDownloadButton button, .chart-downloads button";
  const [POLL_MILLISECONDS, TIMEOUT_MILLISECONDS] = [50, 120_000];
  const deferredLabels = new Set();
  let [editedField, pressedLabel, editSequence, syncedSequence] = [null, null, 0, 0];

  function recordEdit({ target }) {
    editedField = target;
    editSequence = Math.max(editSequence + 1, Date.now()); // Also exceeds a number echoed before a reload.
  }

  const findButtons = (label) => [...document.querySelectorAll(BUTTON_SELECTOR)].filter((button) => button.textContent === label && button.checkVisibility());

  /** Resolve to whether a run with every edit so far has finished, or to false on a timeout or a change of page. */
  async function waitForSync() {
    const [deadline, path] = [Date.now() + TIMEOUT_MILLISECONDS, location.pathname];
    let [sentSequence, idlePolls] = [0, 0];
    // Two polls, since Streamlit reports the end of a run just before it renders the last elements.
    while (idlePolls < 2) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (Date.now() > deadline || location.pathname !== path) return false;
      if (sentSequence !== editSequence) window.libraryComponent.setStateValue("sync", (sentSequence = editSequence));
      idlePolls = document.querySelector(`[data-test-script-state="notRunning"] #sync-${sentSequence}`) ? idlePolls + 1 : 0;
    }
    syncedSequence = sentSequence;
    return true;
  }

  async function deferDownload(event) {
    const button = event.target.closest?.(BUTTON_SELECTOR);
    const label = button?.textContent;
    if (!button || !event.isTrusted || (syncedSequence === editSequence && !deferredLabels.has(label))) return;
    if (event.type === "click") event.stopPropagation();
    else if (label !== pressedLabel) return;
    if (deferredLabels.has(label)) return;
    // A touch or a script may leave the focus in the field.
    if (document.activeElement === editedField) editedField.blur();
    const index = findButtons(label).indexOf(button);
    deferredLabels.add(label);
    document.body.classList.add("download-deferred");
    const isSynced = await waitForSync();
    deferredLabels.delete(label);
    document.body.classList.toggle("download-deferred", deferredLabels.size > 0);
    // A field that rejects its value shows why, and the server still has the previous value.
    if (editedField.isConnected && editedField.ariaInvalid === "true") {
      syncedSequence = 0;
      editedField.focus();
    } else if (isSynced) findButtons(label)[index]?.click();
  }

  addEventListener("input", recordEdit, true);
  addEventListener("pointerdown", (event) => {
    pressedLabel = event.button === 0 ? event.target.closest?.(BUTTON_SELECTOR)?.textContent : null;
    if (event.target.closest?.('.stNumberInput button, [role="option"]')) recordEdit(event);
  }, true);
  // The run may replace the button while it is pressed, and then the browser sends no click.
  for (const eventType of ["pointerup", "click"]) addEventListener(eventType, deferDownload, true);

  window.downloads = { saveFile, createButtons };
}

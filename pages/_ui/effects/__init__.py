"""Parts of the Effects page. `strategy_table` and `sensitivity_panel` need no scenario; Your data uses them too."""

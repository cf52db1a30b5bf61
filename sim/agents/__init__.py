"""The built-in agents, agents written as formulas, and the loading of any agent by its name."""

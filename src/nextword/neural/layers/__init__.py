"""The layers that several networks use."""

"""Label, register, average and measure insect brains."""

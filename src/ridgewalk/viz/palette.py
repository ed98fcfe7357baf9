"""The colours of every figure and page: Okabe and Ito's, which colour-blind readers tell apart."""

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, INK, GREY = "#E69F00", "#56B4E9", "#1F2933", "#7B8794"
MIST = "#E4E7EB"

SERIES = (VERMILION, BLUE, GREEN, PURPLE, ORANGE, SKY, INK)

"""The paper's figure 1: the initialisation, the iterative stage and the final network."""

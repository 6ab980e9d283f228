"""Neural network inference for vessels, the optic disc and cup, the fovea and the FAZ."""

"""Field-of-view (FOV) detection: the region of the frame that shows retina."""

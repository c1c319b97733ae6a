"""Short real runs that time a step, for forecasts and for choosing the options of a GPU."""

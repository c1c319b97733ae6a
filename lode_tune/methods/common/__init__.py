"""What the methods are made of: their base classes, replay buffers, LODE's loss and the optimiser."""

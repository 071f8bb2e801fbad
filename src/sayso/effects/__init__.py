"""An action and the world in, effects out."""

"""The HTTP API and the console. They translate, and decide nothing."""

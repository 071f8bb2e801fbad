"""Code for programs with a language of their own. A description names its handler as `module.function`."""

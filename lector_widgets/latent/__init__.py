"""A β-VAE embedding of students in a few dimensions, with diagnostics and evaluation."""

from lector_widgets.latent.beta_vae import BetaVAE

__all__ = ["BetaVAE"]

"""Priors, likelihoods and the posterior over weights."""

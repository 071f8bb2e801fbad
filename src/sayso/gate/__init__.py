"""Joins the steps. Every way in goes through here."""

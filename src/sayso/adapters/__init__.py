"""Translations between agent hosts and the gate. No decisions are made here."""

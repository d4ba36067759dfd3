"""Thin adapters to other stacks."""

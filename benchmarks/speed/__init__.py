"""Timings, beside peers and of every command: python -m benchmarks.speed"""

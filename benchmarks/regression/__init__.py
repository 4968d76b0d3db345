"""The checks that guard the scores: python -m benchmarks.regression"""

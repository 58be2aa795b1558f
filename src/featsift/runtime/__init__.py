"""Compiled kernels, threads, progress and the checks that every layer shares."""

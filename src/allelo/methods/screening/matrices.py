"""Linear algebra for Gaussian processes."""

import numpy as np

from allelo.arrays import Floats


def squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def whitener_of(covariance: Floats) -> Floats:
    """The inverse of its Cholesky factor."""
    return _inverse_of_lower(np.linalg.cholesky(covariance))


def _inverse_of_lower(matrix: Floats) -> Floats:
    """By halves. NumPy has no triangular solver, and its general inverse is several times as slow."""
    if len(matrix) <= 32:
        return np.asarray(np.linalg.inv(matrix))
    half = len(matrix) // 2
    inverse = np.zeros_like(matrix)
    inverse[:half, :half] = _inverse_of_lower(matrix[:half, :half])
    inverse[half:, half:] = _inverse_of_lower(matrix[half:, half:])
    inverse[half:, :half] = -inverse[half:, half:] @ matrix[half:, :half] @ inverse[:half, :half]
    return inverse

"""What methods hand out to be evaluated: records of arrays that propose points and absorb their values."""

"""The content model: f_0, the f_i and f_ω."""

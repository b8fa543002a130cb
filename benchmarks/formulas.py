"""Formulas worth fusing. Each takes a library's functions by name."""

import math


def swiglu(math_of):
    return lambda a, b: a * math_of["sigmoid"](a) * b


def gelu_with_bias(math_of):
    def function(x, bias):
        x = x + bias
        return 0.5 * x * (1 + math_of["tanh"](math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))

    return function


def adam_step(math_of):
    def function(weight, grad, mean, square):
        mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad * grad
        return weight - 0.001 * (mean / 0.65) / (math_of["sqrt"](square / 0.01) + 1e-8), mean, square

    return function

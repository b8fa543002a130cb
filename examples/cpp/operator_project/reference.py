def squared_error(x, target, scale):
    return (x - target) ** 2 * scale

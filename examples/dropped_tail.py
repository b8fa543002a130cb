"""A kernel with a common bug. Run it with `uncann run`."""

import numpy as np

from uncann import ascendc as asc


@asc.kernel
def double(x, y, count):
    pipe = asc.TPipe()
    inputs, outputs = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inputs, 1, count * 4)
    pipe.init_buffer(outputs, 1, count * 4)
    source = inputs.alloc_tensor(asc.float32)
    asc.data_copy_pad(source, x, asc.DataCopyExtParams(1, count * 4))
    inputs.enque(source)
    source, result = inputs.deque(asc.float32), outputs.alloc_tensor(asc.float32)
    asc.muls(result, source, 2, count)
    outputs.enque(result)
    inputs.free_tensor(source)
    result = outputs.deque(asc.float32)
    asc.data_copy(y, result, count)
    outputs.free_tensor(result)


double[1](np.ones(13, np.float32), np.zeros(13, np.float32), 13)

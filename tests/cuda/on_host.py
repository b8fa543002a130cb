"""A GPU kernel's own LLVM text, compiled for the host, with its block and thread passed in."""

import ctypes
import re

from uncann.backends import toolchain

# Older run-time libraries lack this conversion.
TO_BFLOAT16 = """
define i16 @to_bfloat16(float %x) {
  %bits = bitcast float %x to i32
  %upper = lshr i32 %bits, 16
  %lower = and i32 %bits, 65535
  %odd = and i32 %upper, 1
  %leaning = add i32 %lower, %odd
  %up = icmp ugt i32 %leaning, 32768
  %carry = zext i1 %up to i32
  %sum = add i32 %upper, %carry
  %rounded = trunc i32 %sum to i16
  %is_nan = fcmp uno float %x, %x
  %result = select i1 %is_nan, i16 32767, i16 %rounded
  ret i16 %result
}
"""
SIZES = {"float": 4, "double": 8, "i8": 1, "i16": 2, "i32": 4, "i64": 8, "<4 x i32>": 16}


def host_function(text, translate):
    """`function(words, first block, blocks, threads)`, where `words` points at a word for each parameter."""
    parameters = re.search(r"@kernel\((.*)\) nounwind", text)[1].replace(" addrspace(1)", "")

    def access(found):
        before, kind, middle, pointer, alignment = found.groups()
        name = f"%at{found.start()}"
        call = f"{name} = call ptr inttoptr (i64 {translate} to ptr)(ptr {pointer}, i64 {SIZES[kind]}, i64 {alignment})"
        return f"  {call}\n  {before}{kind}{middle}, ptr {name}, align 1"

    def narrowing(found):
        name, lanes, source = found.groups()
        lines = []
        for lane in range(int(lanes)):
            earlier = f"{name}.{lane - 1}" if lane else "poison"
            lines += [
                f"{name}.in{lane} = extractelement <{lanes} x float> {source}, i32 {lane}",
                f"{name}.out{lane} = call i16 @to_bfloat16(float {name}.in{lane})",
                f"{name}.{lane} = insertelement <{lanes} x i16> {earlier}, i16 {name}.out{lane}, i32 {lane}",
            ]
        return "\n".join([*lines, f"{name} = bitcast <{lanes} x i16> {name}.{lane} to <{lanes} x i16>"])

    text = re.sub(r"  (%\w+ = load |store )(<4 x i32>|\w+)( \S+|), ptr addrspace\(1\) (\S+), align (\d+)", access, text)
    assert not re.search(r"(load|store) .*addrspace", text)
    text = re.sub(r"(%\w+) = fptrunc <(\d+) x float> (.*) to <\d+ x bfloat>", narrowing, text)
    text = re.sub(
        r"call i32 @llvm.nvvm.read.ptx.sreg.(\w+).x\(\)", r"add i32 %\1, 0", text.replace("x bfloat", "x i16")
    )
    text = re.sub(r"define ptx_kernel .*", f"define internal void @thread({parameters}, i32 %ctaid, i32 %tid) {{", text)
    loads = "\n".join(
        f"%word{at} = getelementptr i64, ptr %words, i64 {at}\n{name} = load {kind}, ptr %word{at}"
        for at, (kind, name) in enumerate(map(str.split, parameters.split(", ")))
    )
    grid = f"""
    define void @kernel(ptr %words, i64 %first, i64 %blocks, i64 %threads) {{
    entry:
      {loads}
      %total = mul i64 %blocks, %threads
      br label %loop
    loop:
      %left = phi i64 [%total, %entry], [%number, %loop]
      %number = sub i64 %left, 1
      %later = udiv i64 %number, %threads
      %block = add i64 %later, %first
      %thread = urem i64 %number, %threads
      %ctaid = trunc i64 %block to i32
      %tid = trunc i64 %thread to i32
      call void @thread({parameters}, i32 %ctaid, i32 %tid)
      %more = icmp ne i64 %number, 0
      br i1 %more, label %loop, label %done
    done:
      ret void
    }}"""
    library = toolchain.load(
        toolchain.compile_object(text.replace(" addrspace(1)", "") + TO_BFLOAT16 + grid, toolchain.host())
    )
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_int64] * 3)(library.address)
    function.library = library
    return function

// ge::Shape, and the helpers for types.
#ifndef UNCANN_GRAPH_TENSOR_H
#define UNCANN_GRAPH_TENSOR_H

#ifdef __cplusplus

// Host code counts on these standard headers coming with the toolkit's.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "../securec.h"
#include "types.h"

namespace ge {

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t> &given) : lengths(given) {}

    size_t GetDimNum() const { return lengths.size(); }
    int64_t GetDim(size_t axis) const { return axis < lengths.size() ? lengths[axis] : 0; }
    std::vector<int64_t> GetDims() const { return lengths; }
    int64_t GetShapeSize() const {
        int64_t size = lengths.empty() ? 0 : 1;
        for (int64_t length : lengths) size *= length;
        return size;
    }

private:
    std::vector<int64_t> lengths;
};

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t &length) {
        if (GetSizeByDataType(type) > 0) length = GetSizeByDataType(type);
        return GetSizeByDataType(type) > 0;
    }
    static std::string DataTypeToSerialString(DataType type) { return "DataType(" + std::to_string(type) + ")"; }
};

}  // namespace ge

#endif
#endif

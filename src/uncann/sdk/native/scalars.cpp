// GetValue, SetValue and `t(i)`. An access that is plainly fine is made here and noted; the model gets the rest.
#include <stdlib.h>
#include <string.h>

#include "blocks.h"

namespace uncann {
namespace {

constexpr int64_t RUNS = 1 << 18;  // as in wire.py
constexpr int32_t FLOAT_DTYPES = 4;  // they come first there
constexpr int64_t REFERENCES = 1 << 16;
constexpr int RECENT_RUNS = 12;  // a loop seldom has more lines that touch memory

// Where the bytes are, and what is known of them: doubts in UB, and flags in GM.
struct Located {
    uint8_t *bytes;
    int32_t *doubts;
    uint8_t *flags;
    bool may_refer;

    bool allows(uint8_t what, size_t size) const {
        for (size_t at = 0; at < size; ++at) {
            if (flags ? !(flags[at] & what) : what == READABLE && doubts[at] != 0) return false;
        }
        return true;
    }
    void trust(size_t size) const {
        for (size_t at = 0; at < size; ++at) flags ? void(flags[at] |= READABLE) : void(doubts[at] = 0);
    }
};

Located locate(const Block &block, const Word &tensor, int64_t address, int64_t size) {
    if (tensor.kind == LOCAL) {
        const bool is_inside = tensor.low <= address && address <= tensor.high - size && tensor.high <= block.ub_size;
        return is_inside ? Located{block.ub + address, block.doubts + address, nullptr, true} : Located{};
    }
    for (const Window *window = block.windows; window < block.windows + block.window_count; ++window) {
        if (window->start <= address && address <= window->start + window->size - size) {
            if (tensor.origin < window->start || tensor.origin > window->start + window->size) break;
            uint8_t *flags = window->flags + (address - window->start);
            return {reinterpret_cast<uint8_t *>(address), nullptr, flags, window->has_references != 0};
        }
    }
    return {};
}

void note(Block &block, Site site, const Word &tensor, int64_t address, int64_t size, Access access) {
    Run *const last = block.runs + block.run_count;
    bool is_long = false;  // the model hears of a line that has run many times, so that it can see a loop that polls
    for (Run *run = last; run > block.runs && run > last - RECENT_RUNS;) {
        --run;
        if (run->site.line != site.line || run->access != access || run->origin != tensor.origin) continue;
        if (run->site.file != site.file || run->end != tensor.end || run->kind != tensor.kind) continue;
        if (address > run->stop || address + size < run->start || (is_long = run->count >= 1 << 16)) break;
        run->start = address < run->start ? address : run->start;
        run->stop = address + size > run->stop ? address + size : run->stop;
        ++run->count;
        return;
    }
    *last = {site, address, address + size, tensor.end, tensor.origin, 1, int16_t(tensor.kind), int16_t(access)};
    if (++block.run_count == RUNS || is_long) call_model(site, "Flush", nullptr, 0);
}

bool is_float(int32_t dtype) { return dtype < FLOAT_DTYPES; }

// Whether a stored value may be garbage that was read earlier: the same bits, or a NaN with its payload.
bool is_suspect(const Block &block, int32_t dtype, uint64_t bits, int64_t size) {
    if (!block.has_escaped) return false;
    if (size == block.watched_size && bits == block.watched_bits) return true;
    const uint64_t top = bits << (65 - 8 * size) >> 49;  // the exponent and the first bits of the fraction
    return is_float(dtype) && top >= 0x7FF8;
}

uint64_t ask_model(Site site, const char *name, const Word &tensor, int64_t address, uint64_t bits) {
    Word arguments[] = {tensor, {UNSIGNED, 8, int64_t(bits), 0, 0, 0, 0}};
    arguments[0].first = address;
    return call_model(site, name, arguments, 2).first;
}

void load(Block &block, Site site, const Word &tensor, int64_t address, int64_t size, void *value, bool was_seen = false) {
    const Located place = locate(block, tensor, address, size);
    if (place.bytes != nullptr && place.allows(READABLE, size)) {
        memcpy(value, place.bytes, size);
        return note(block, site, tensor, address, size, LOAD);
    }
    const uint64_t bits = ask_model(site, "GetValue", tensor, address, was_seen);
    memcpy(value, &bits, size);
}

void store(Block &block, Site site, const Word &tensor, int64_t address, int64_t size, const void *value) {
    const Located place = locate(block, tensor, address, size);
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    if (place.bytes != nullptr && place.allows(WRITABLE, size) && !is_suspect(block, tensor.type, bits, size)) {
        memcpy(place.bytes, value, size);
        place.trust(size);
        return note(block, site, tensor, address, size, STORE);
    }
    ask_model(site, "SetValue", tensor, address, bits);
}

void *refer(Block &block, Site site, const Word &tensor, int64_t address, int64_t size) {
    if (guarded->references == nullptr) {
        guarded->references = static_cast<Reference *>(malloc(REFERENCES * sizeof(Reference)));
    }
    if (guarded->reference_count == REFERENCES) settle_references();
    const Located place = locate(block, tensor, address, size);
    void *bytes = place.may_refer ? place.bytes : reinterpret_cast<void *>(ask_model(site, "Refer", tensor, address, 0));
    Reference &reference = guarded->references[guarded->reference_count++];
    reference = {site, tensor, address, size, 0};
    memcpy(&reference.before, bytes, size);
    return bytes;
}

}  // namespace

void settle_references() {
    Block &block = *guarded->block;
    const int64_t count = guarded->reference_count;
    guarded->reference_count = 0;
    for (const Reference *each = guarded->references; each < guarded->references + count; ++each) {
        const auto &[site, tensor, address, size, before] = *each;
        const Located place = locate(block, tensor, address, size);
        uint8_t *bytes = tensor.kind == LOCAL ? block.ub + address : reinterpret_cast<uint8_t *>(address);
        uint64_t now = 0;
        memcpy(&now, bytes, size);
        if (place.flags != nullptr && *place.flags == 0) ask_model(site, "Refer", tensor, address, 0);
        // A kernel may well store the bits that fresh memory has: zero in GM, and in UB an integer's -1.
        const bool may_be_fresh = place.flags ? place.allows(WRITABLE, size) : place.doubts && !is_float(tensor.type);
        if (now != before || (may_be_fresh && !place.allows(READABLE, size))) {
            memcpy(bytes, &before, size);
            store(block, site, tensor, address, size, &now);
        } else {
            load(block, site, tensor, address, size, &now, true);
        }
    }
}

void *uncann_scalar(Site site, const Word *tensor, int64_t index, size_t size, Access access, void *value) {
    if (uncann_running() == nullptr) call_model(site, "GetValue", nullptr, 0);
    Block &block = *guarded->block;
    const int64_t address = tensor->first + uint64_t(index) * size;
    if (access == REFERENCE) return refer(block, site, *tensor, address, size);
    if (guarded->reference_count != 0) settle_references();
    access == LOAD ? load(block, site, *tensor, address, size, value) : store(block, site, *tensor, address, size, value);
    return nullptr;
}

}  // namespace uncann

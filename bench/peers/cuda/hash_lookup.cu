#define EMPTY 0
#define NOT_FOUND 0xffffffff

struct Slot { uint key, value; };

INLINE uint Hash(uint key) {
    key = (key ^ (key >> 16)) * 0x85ebca6b;
    key = (key ^ (key >> 13)) * 0xc2b2ae35;
    return key ^ (key >> 16);
}

INLINE uint Find(const Slot* Table, uint Capacity, uint key) {
    uint index = Hash(key) % Capacity;
    for (uint probe = 0; probe < Capacity; probe++) {
        Slot slot = Table[index];
        if (slot.key == key) return slot.value;
        if (slot.key == EMPTY) break;
        index = (index + 1) % Capacity;
    }
    return NOT_FOUND;
}

KERNEL port(const Slot* Table, const uint* Keys, uint* Values, uint Capacity, uint Count) {
    uint id = ID(x);
    if (id < Count) Values[id] = Find(Table, Capacity, Keys[id]);
}

struct Lamp { float2 tint; bool on; };
Lamp Light;

KERNEL port(const uchar4* Source, uchar4* Result, int Size, int Radius, float SigmaSpace, float SigmaColour) {
    int column = ID(x), row = ID(y);
    float4 centre = decode(Source[row * Size + column]);
    float3 sum = {};
    float total = 0;
    for (int y = -Radius; y <= Radius; y++) {
        for (int x = -Radius; x <= Radius; x++) {
            float3 colour = xyz(decode(Source[clamp(row + y, 0, Size - 1) * Size + clamp(column + x, 0, Size - 1)]));
            float3 change = colour - xyz(centre);
            float weight = expf(-(x * x + y * y) / (2 * SigmaSpace * SigmaSpace)
                                - dot(change, change) / (2 * SigmaColour * SigmaColour));
            sum = sum + colour * weight;
            total += weight;
        }
    }
    float3 mean = sum / total;
    Result[row * Size + column] = encode(make_float4(mean.x, mean.y, mean.z, centre.w));
}

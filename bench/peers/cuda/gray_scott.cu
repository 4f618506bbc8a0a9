INLINE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
INLINE float2 operator*(float s, float2 a) { return {s * a.x, s * a.y}; }

KERNEL port(const float2* Read, float2* Write, int Width, int Height, float DiffuseU, float DiffuseV, float Feed,
            float Kill) {
    auto Cell = [=](int x, int y) {
        x = (x + Width) % Width;
        y = (y + Height) % Height;
        return Read[y * Width + x];
    };
    int x = ID(x), y = ID(y);
    float2 here = Cell(x, y);
    float2 sides = Cell(x - 1, y) + Cell(x + 1, y) + Cell(x, y - 1) + Cell(x, y + 1);
    float2 corners = Cell(x - 1, y - 1) + Cell(x + 1, y - 1) + Cell(x - 1, y + 1) + Cell(x + 1, y + 1);
    float2 laplacian = 0.2f * sides + 0.05f * corners - here;
    float reaction = here.x * here.y * here.y;
    float u = here.x + DiffuseU * laplacian.x - reaction + Feed * (1 - here.x);
    float v = here.y + DiffuseV * laplacian.y + reaction - (Feed + Kill) * here.y;
    Write[y * Width + x] = {__saturatef(u), __saturatef(v)};
}

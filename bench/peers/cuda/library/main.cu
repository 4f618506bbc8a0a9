// Takes the name of a port and its constants, and the particles from the file `start`.

int main(int, char** arguments) {
    std::string name = arguments[1];
    auto number = [&](int index) { return (float)atof(arguments[2 + index]); };
    if (name == "mpm") mpm::run<false>(number(0), number(1));
    if (name == "mpm-vectors") mpm::run<true>(number(0), number(1));
    if (name == "sph") sph::run<false>(number(0), {number(1), number(2)});
    if (name == "sph-rows") sph::run<true>(number(0), {number(1), number(2)});
}

// A library that an interpreter loads late and locally, together with the C++ run-time.
#include <stdexcept>

extern "C" void solve()
{
    try {
        throw std::domain_error("first");
    } catch (const std::exception &) {
    }
    throw std::domain_error("second");
}

#include <functional>

extern "C" void print_stack(void);

namespace mesh
{
template <typename T> struct Grid {
    T exchange(T value) const
    {
        print_stack(); // line: mesh::Grid<double>::exchange
        return value;
    }
};
} // namespace mesh

int main()
{
    std::function<void()> step = [] {
        mesh::Grid<double>().exchange(0); // line: main::{lambda}::operator()
    };
    step(); // line: main
}

// The last rank fails in the way that argv[1] names, and says why; or only looks as if it did.
#include <mpi.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct Tag {
    virtual ~Tag() = default;
    long padding = 0;
};

struct MeshError : Tag, virtual std::exception {
    std::string message = "cell 7 is inverted";
    const char *what() const noexcept override
    {
        return message.c_str();
    }
};

struct Timer {
    ~Timer()
    {
        try {
            throw std::logic_error("inside the destructor");
        } catch (const std::exception &) {
        }
        int mine = 0, all;
        MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
};

static void check(bool fails)
{
    if (fails)
        throw std::runtime_error("negative viscosity"); // at: unwinding throw
}

static void get_over_it()
{
    try {
        std::stoi("private text");
    } catch (const std::exception &) {
    }
}

static void throw_in(const std::string &way)
{
    if (way == "uncaught")
        std::vector<int>(8).at(9); // at: uncaught throw
    if (way == "thread")
        std::thread([] { throw "no halo"; }).join(); // at: thread throw
    if (way == "future") {
        get_over_it();
        auto task = [] { throw std::range_error("late"); }; // at: future throw
        std::async(std::launch::async, task).get();
    }
    for (int i = 0; way == "routine"; i++) {
        try {
            throw std::range_error("cell " + std::to_string(i)); // at: routine throw
        } catch (const std::exception &) {
            if (i == 1000)
                MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    if (way == "new")
        std::vector<char>(size_t(1) << 50).clear(); // at: new throw
    try {
        if (way == "handler" || way == "caught")
            throw MeshError(); // at: handler at: caught throw
    } catch (const std::exception &) {
        get_over_it();
        if (way == "handler")
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void go_wrong(const std::string &way)
{
    int count = 0;
    assert(way != "assert"); // at: assert itself
    if (way == "malloc")
        *static_cast<volatile char *>(malloc(size_t(1) << 50)) = 1; // at: malloc itself
    if (way == "buffered")
        fprintf(fopen("rank.txt", "w"), "step 1\nFATAL: the grid is too coarse\n");
    if (way == "closed")
        std::ofstream("rank.txt") << "cannot open mesh.dat\n";
    if (way == "input" && scanf("%d", &count) != 1)
        exit(3); // at: input itself
    if (way == "buffered" || way == "closed" || way == "unrelated")
        MPI_Abort(MPI_COMM_WORLD, 1); // at: buffered at: closed at: unrelated itself
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    std::string way = argv[1];
    bool is_last = rank == size - 1;

    if (way == "unrelated" || way == "healthy") {
        std::cerr << "ERROR: private text, trying again" << std::endl;
        for (int step = 0; step < 20; step++) {
            MPI_Barrier(MPI_COMM_WORLD);
            get_over_it();
        }
    }
    if (way == "unwinding") {
        try {
            Timer timer;
            check(is_last);
            MPI_Barrier(MPI_COMM_WORLD);
        } catch (const std::exception &) {
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    if (is_last) {
        throw_in(way);
        go_wrong(way);
    }
    if (way != "caught" || !is_last)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && (way == "finalized" || way == "healthy"))
        printf("ERROR: %s\n", way == "healthy" ? "private text" : "Lost atoms");
    MPI_Finalize();
    return way == "finalized";
}

"""What the loops run on: the SIMD target, the threads and scratch memory."""

import os

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from .kernels cimport csom_compiled_targets, csom_usable_targets
from .rows cimport CACHE_LINE

from csom._checks import MOST_THREADS

from .quota import usable_cpus


cdef extern from "<time.h>" nogil:
    cdef struct timespec:
        long tv_sec, tv_nsec

    const int TIME_UTC
    int timespec_get(timespec* now, int base)


cdef extern from * nogil:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define CSOM_OPENMP 1
    #else
    #define CSOM_OPENMP 0
    #define omp_get_max_threads() 1
    #endif

    /* libgomp waits forever in a forked child for threads that were not copied.
       Other runtimes look after forks themselves. */
    #if defined(_LIBGOMP_OMP_LOCK_DEFINED) && !defined(_WIN32)
    #include <pthread.h>
    static void csom_retire_threads(void) { omp_pause_resource_all(omp_pause_soft); }
    #define csom_guard_forks() pthread_atfork(csom_retire_threads, NULL, NULL)
    #else
    #define csom_guard_forks()
    #endif
    """
    const bint CSOM_OPENMP
    int omp_get_max_threads()
    void csom_guard_forks()


cdef extern from * nogil:
    """
    #ifdef __SANITIZE_ADDRESS__
    #include <sanitizer/asan_interface.h>
    #else
    #define ASAN_POISON_MEMORY_REGION(start, size)
    #endif
    """
    void ASAN_POISON_MEMORY_REGION(void* start, size_t size)


cdef enum:
    CYCLES_PER_THREAD = 50_000  # with less to do, a thread costs more to wake than it saves
    TASKS_PER_WAVE = 4096

cdef double SECONDS_PER_WAVE = 0.05, TOLERATED_LOSS = 0.006, LONGEST_ALONE = 0.1
cdef double time_lost = 0, alone_until = 0

cdef const Kernels* targets[3]
cdef int n_targets = csom_usable_targets(targets)
cdef const Kernels* current = targets[0]
cdef int cpu_limit = MOST_THREADS if os.environ.get("OMP_NUM_THREADS") else usable_cpus()


def simd_targets():
    """The SIMD targets that this machine can run, best first."""
    return [targets[i].name.decode() for i in range(n_targets)]


def compiled_simd_targets():
    """The SIMD targets in this build, whether or not this machine can run them."""
    cdef const Kernels* compiled[3]
    cdef int count = csom_compiled_targets(compiled)
    return [compiled[i].name.decode() for i in range(count)]


def simd_target():
    return current.name.decode()


def set_simd_target(name):
    global current
    names = simd_targets()
    if name not in names:
        raise ValueError(
            f"The SIMD target {name!r} cannot run on this machine. "
            f"Unset CSOM_SIMD or set it to one of: {', '.join(names)}."
        )
    current = targets[<int>names.index(name)]


def has_openmp():
    return CSOM_OPENMP


def default_threads():
    """OpenMP's thread count, held to the CPUs allowed unless OMP_NUM_THREADS is set."""
    return min(omp_get_max_threads(), cpu_limit)


cdef const Kernels* kernels() noexcept nogil:
    return current


cdef int team_size(int n_threads, double cycles) except -1:
    """How many of `n_threads` (0: the default) a job of about `cycles` can keep busy."""
    if not CSOM_OPENMP or cycles < 2 * CYCLES_PER_THREAD:
        return 1
    if n_threads <= 0:
        n_threads = default_threads()
    return <int>min(n_threads, cycles / CYCLES_PER_THREAD)


cdef int run_tasks(Task run, void* job, Py_ssize_t n_tasks, int team) except -1:
    """Run tasks 0 to `n_tasks` in any order, without the GIL, pausing to look for Ctrl-C."""
    cdef char done[TASKS_PER_WAVE]
    cdef Py_ssize_t first, count, finished
    cdef double start
    for first from 0 <= first < n_tasks by TASKS_PER_WAVE:
        count = min(n_tasks - first, TASKS_PER_WAVE)
        memset(done, 0, count)
        finished = 0
        while finished < count:
            start = seconds()
            if team == 1 or 0 < alone_until - start <= LONGEST_ALONE:
                with nogil:
                    finished += run_alone(run, job, first, count, done, start + SECONDS_PER_WAVE)
            else:
                with nogil:
                    finished += run_together(run, job, first, count, done, team)
            PyErr_CheckSignals()
    return 0


cdef Py_ssize_t run_alone(
    Task run, void* job, Py_ssize_t first, Py_ssize_t count, char* done, double deadline
) noexcept nogil:
    cdef Py_ssize_t task, finished = 0
    for task in range(count):
        if not done[task]:
            run(job, first + task, 0)
            done[task] = True
            finished += 1
            if seconds() > deadline:
                break
    return finished


cdef Py_ssize_t run_together(
    Task run, void* job, Py_ssize_t first, Py_ssize_t count, char* done, int team
) noexcept nogil:
    cdef Py_ssize_t task, finished = 0
    cdef double start = seconds(), busy = 0, began
    for task in prange(count, schedule="dynamic", num_threads=team):
        began = seconds()
        if not done[task] and began < start + SECONDS_PER_WAVE:
            run(job, first + task, threadid())
            done[task] = True
            finished += 1
            busy += seconds() - began
    note_waiting(seconds() - start - busy)
    return finished


cdef void note_waiting(double lost) noexcept nogil:
    """Work alone for a while if teams keep taking longer than their tasks do.

    On a busy machine a team waits whole time slices for a thread that has no core, which can make
    a short job many times slower. Results do not depend on this, so races here are harmless.
    """
    global time_lost, alone_until
    time_lost = max(0.0, time_lost + lost)
    if time_lost > TOLERATED_LOSS:
        alone_until = seconds() + min(10 * time_lost, LONGEST_ALONE)
        time_lost = TOLERATED_LOSS / 2


cdef double seconds() noexcept nogil:
    cdef timespec now
    timespec_get(&now, TIME_UTC)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef void run_briefly(Task run, void* job, Py_ssize_t n_tasks, int team) noexcept nogil:
    """Run a few short tasks, each thread keeping the same share (and its cache) every call."""
    cdef Py_ssize_t task
    if team == 1:
        for task in range(n_tasks):
            run(job, task, 0)
    else:
        for task in prange(n_tasks, schedule="static", num_threads=team):
            run(job, task, threadid())


cdef class Arena:
    """Memory on cache lines of its own, freed with the arena."""

    cdef void* take(self, size_t size) except NULL:
        cdef void** block = <void**>malloc(size + 3 * CACHE_LINE)
        if block == NULL:
            raise MemoryError(f"csom could not allocate {size:,} bytes of working memory.")
        block[0] = self.blocks
        self.blocks = block
        cdef size_t start = (<size_t>(block + 1) + CACHE_LINE - 1) // CACHE_LINE * CACHE_LINE
        # Otherwise the padding would hide small overruns from AddressSanitizer.
        ASAN_POISON_MEMORY_REGION(<char*>start + size, 2 * CACHE_LINE)
        return <void*>start

    cdef void* take_zeroed(self, size_t size) except NULL:
        return memset(self.take(size), 0, size)

    def __dealloc__(self):
        cdef void* block
        while self.blocks != NULL:
            block = self.blocks
            self.blocks = (<void**>block)[0]
            free(block)


csom_guard_forks()
if os.environ.get("CSOM_SIMD"):
    set_simd_target(os.environ["CSOM_SIMD"])

// kernel.ptx is this file after `nvcc -ptx -arch=compute_80 kernel.cu`.
#include <cassert>
#include <cstdio>

extern "C" __global__ void talk(int limit) {
    int t = threadIdx.x;
    char word[4] = {char('a' + t % 26), 'y', 'z', '!'};
    if (t % 33 == 0)
        printf("%2d|%-9.3s|%c|%lld|%*.2f|%9s|100%%\n", t, word, word[0], -(1LL << 40) - t, 7, t / 8.0f, t ? "later" : "first");
    __syncthreads();
    assert(t < limit);
}

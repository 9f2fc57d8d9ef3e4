// The kernels of the `kernels` group as one would write them by hand, for sizes that the tiles
// divide. Fused operations would round differently, and give other results.
#pragma OPENCL FP_CONTRACT OFF

// The chain of twenty functions, by the driver's own built-ins.
#define FUNCTIONS(name, real) \
    kernel void name(global const real *x, global const real *y, global real *out) { \
        const uint i = get_global_id(0); \
        const real first = erf(atan(exp2(tanh(acos(log(cosh(sin(cbrt(exp(x[i])))))))))); \
        out[i] = log10(log2(exp10(asinh(pow(sinh(expm1(cos(log1p(tan(first))))), y[i]))))); \
    }

FUNCTIONS(functions_f32, float)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
FUNCTIONS(functions_f64, double)

kernel void mandelbrot(global uint *out, uint side, double step, uint limit) {
    const uint column = get_global_id(0), row = get_global_id(1);
    const double re = column * step - 2.0, im = row * step - 1.25;
    double x = 0.0, y = 0.0;
    uint steps = 0;
    while (x * x + y * y <= 4.0 && steps < limit) {
        const double next = x * x - y * y + re;
        y = 2.0 * x * y + im;
        x = next;
        ++steps;
    }
    out[row * side + column] = steps;
}
#endif

// Gives the total with a block's sum, and leaves the rounding error to start the next block.
static inline float end_block(float total, float *block) {
    const float sum = total + *block, taken = sum - total;
    *block = (total - (sum - taken)) + (*block - taken);
    return sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, GROUP, 1)))
void matmul_plain(global const float *a, global const float *b, global float *c, int n) {
    const int j = get_global_id(0), i = get_global_id(1);
    float total = 0.0f, sum = 0.0f;
    for (int first = 0; first < n; first += BLOCK) {
        total = end_block(total, &sum);
        for (int k = first; k < min(first + BLOCK, n); ++k) sum += a[i * n + k] * b[k * n + j];
    }
    c[i * n + j] = total + sum;
}

#define HEIGHT (GROUP * ROWS)
#define WIDTH (GROUP * COLUMNS)

kernel __attribute__((reqd_work_group_size(GROUP, GROUP, 1)))
void matmul_tiled(global const float *a, global const float *b, global float *c, int n) {
    local float a_tile[HEIGHT][DEPTH] __attribute__((aligned(16)));
    local float b_tile[DEPTH][WIDTH] __attribute__((aligned(16)));
    const int x = get_local_id(0), y = get_local_id(1), item = y * GROUP + x;
    const int top = get_group_id(1) * HEIGHT, left = get_group_id(0) * WIDTH;
    volatile float totals[ROWS * COLUMNS] = {0.0f};
    float sums[ROWS][COLUMNS] = {{0.0f}};
    for (int first = 0; first < n; first += DEPTH) {
        if (first % BLOCK == 0) {
            #pragma unroll
            for (int at = 0; at < ROWS * COLUMNS; ++at) {
                totals[at] = end_block(totals[at], &sums[at / COLUMNS][at % COLUMNS]);
            }
        }
        #pragma unroll
        for (int round = 0; round < HEIGHT * DEPTH / (GROUP * GROUP); ++round) {
            const int cell = round * GROUP * GROUP + item;
            a_tile[cell / DEPTH][cell % DEPTH] = a[(top + cell / DEPTH) * n + first + cell % DEPTH];
        }
        #pragma unroll
        for (int round = 0; round < DEPTH * WIDTH / (GROUP * GROUP); ++round) {
            const int cell = round * GROUP * GROUP + item;
            b_tile[cell / WIDTH][cell % WIDTH] = b[(first + cell / WIDTH) * n + left + cell % WIDTH];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            #pragma unroll
            for (int row = 0; row < ROWS; ++row) {
                #pragma unroll
                for (int column = 0; column < COLUMNS; ++column) {
                    sums[row][column] += a_tile[y * ROWS + row][k] * b_tile[k][x * COLUMNS + column];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    #pragma unroll
    for (int row = 0; row < ROWS; ++row) {
        #pragma unroll
        for (int column = 0; column < COLUMNS; ++column) {
            c[(top + y * ROWS + row) * n + left + x * COLUMNS + column] =
                totals[row * COLUMNS + column] + sums[row][column];
        }
    }
}

// A 3x3 depthwise convolution with bias and ReLU, over one NHWC image that is padded with zeros.
// Tensors are fp16 and sums are fp32. A thread computes two neighbouring channels of one pixel.
#include <cuda_fp16.h>

extern "C" __global__ void depthwise_conv3x3(const __half2* __restrict__ image,   // [height][width][pairs]
                                             const __half2* __restrict__ weight,  // [3][3][pairs]
                                             const __half2* __restrict__ bias,    // [pairs]
                                             __half2* __restrict__ out,  // [out_height][out_width][pairs]
                                             int height, int width, int pairs, int stride) {
  int out_height = (height - 1) / stride + 1;
  int out_width = (width - 1) / stride + 1;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= out_height * out_width * pairs) return;

  int pair = i % pairs, pixel = i / pairs;
  int top = pixel / out_width * stride - 1;
  int left = pixel % out_width * stride - 1;
  float2 sum = __half22float2(bias[pair]);
  for (int dy = 0; dy < 3; dy++) {
    for (int dx = 0; dx < 3; dx++) {
      int y = top + dy, x = left + dx;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      float2 value = __half22float2(image[(y * width + x) * pairs + pair]);
      float2 tap = __half22float2(weight[(dy * 3 + dx) * pairs + pair]);
      sum.x = fmaf(value.x, tap.x, sum.x);
      sum.y = fmaf(value.y, tap.y, sum.y);
    }
  }
  out[i] = __halves2half2(__float2half_rn(fmaxf(sum.x, 0.0f)), __float2half_rn(fmaxf(sum.y, 0.0f)));
}

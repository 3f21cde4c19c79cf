struct Image {
  int width;
  int *pixels;
  void fill(int colour);
};

void Image::fill(int colour) {
  for (int x = 0; x < width; x++) // access this->width
    pixels[x] = colour;           // obstacle may-overlap
}

// restrict 0: void fill(int colour); => void fill(int colour) __restrict;
// restrict 0: (int colour) { => (int colour) __restrict {
// local-copy: x = 0; x < width => x = 0, w = width; x < w

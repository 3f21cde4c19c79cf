struct Image {
  int width;
  int *pixels;
  void fill(int colour);
};

void Image::fill(int colour) {
  for (int x = 0; x < width; x++) // access this->width
    pixels[x] = colour;           // obstacle may-overlap
}

// restrict 0: void fill(int colour); => static void fill(Image *, int colour);
// restrict 0: Image::fill(int => Image::fill(Image *__restrict self, int
// restrict 0: < width => < self->width
// restrict 0: pixels[x] => self->pixels[x]
// local-copy: x = 0; x < width => x = 0, w = width; x < w

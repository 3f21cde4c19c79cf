pub struct Image {
    pub pixels: Vec<u32>,
}

#[unsafe(no_mangle)]
pub fn paint(images: &mut Vec<Image>, which: usize, places: &[usize]) {
    let image = &mut images[which];
    for &place in places {
        image.pixels[place] = 7; // access image.pixels.len(), obstacle may-overlap
    }
}

#[cfg(driver)]
fn main() {
    let mut images = vec![Image { pixels: vec![0; 4] }];
    paint(&mut images, 0, &[1, 3]);
    println!("{:?}", images[0].pixels);
}

// reborrow: images[which]; => images[which].pixels[..];
// reborrow: image.pixels[place] => image[place]

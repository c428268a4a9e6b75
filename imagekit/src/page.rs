//! What the HTML reports share, beside `templates/report/base.html` and its style.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

/// A PNG file in Base64, of one channel or three, given as `[c, y, x]`.
pub(crate) fn png(picture: ndarray::Array3<u8>) -> String {
    let (channels, height, width) = picture.dim();
    let pixels: Vec<_> = picture.permuted_axes([1, 2, 0]).iter().copied().collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(if channels == 3 { png::ColorType::Rgb } else { png::ColorType::Grayscale });
    encoder.set_compression(png::Compression::Fast);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels));
    written.expect("a whole image, in memory");
    BASE64_STANDARD.encode(file)
}

/// JSON that may stand in a `<script>`, where only `<` can end it.
pub(crate) fn in_script(json: &str) -> String {
    json.replace('<', "\\u003c")
}

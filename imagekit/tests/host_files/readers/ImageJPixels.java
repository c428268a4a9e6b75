import ij.ImagePlus;
import ij.io.FileInfo;
import ij.io.Opener;
import ij.process.ColorProcessor;
import ij.process.ImageProcessor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32;

/** Prints the CRC-32 of the pixels that ImageJ finds in each file named, as the type that the file has. */
public class ImageJPixels {
    public static void main(String[] paths) {
        for (String path : paths) {
            ImagePlus image = new Opener().openImage(path);
            int type = image.getOriginalFileInfo().fileType;
            CRC32 crc = new CRC32();
            for (int n = 1; n <= image.getStackSize(); n++) {
                crc.update(stored(image.getStack().getProcessor(n), type).flip());
            }
            System.out.println("[" + crc.getValue() + "]");
        }
    }

    static ByteBuffer stored(ImageProcessor plane, int type) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * plane.getPixelCount()).order(ByteOrder.nativeOrder());
        if (plane instanceof ColorProcessor colors) {
            for (int channel = 1; channel <= 3; channel++) bytes.put(colors.getChannel(channel));
            return bytes;
        }
        for (int n = 0; n < plane.getPixelCount(); n++) {
            switch (type) {
                case FileInfo.GRAY8 -> bytes.put((byte) plane.get(n));
                case FileInfo.GRAY16_UNSIGNED -> bytes.putShort((short) plane.get(n));
                case FileInfo.GRAY16_SIGNED -> bytes.putShort((short) (plane.get(n) - 32768));
                case FileInfo.GRAY32_INT -> bytes.putInt((int) plane.getf(n));
                case FileInfo.GRAY32_FLOAT -> bytes.putFloat(plane.getf(n));
                default -> throw new AssertionError("type " + type);
            }
        }
        return bytes;
    }
}

import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import loci.common.DebugTools;
import loci.formats.ChannelSeparator;
import loci.formats.IFormatReader;

/** Prints the CRC-32 of each level that Bio-Formats finds in each file named, in the order t, z, c, y, x. */
public class BioFormatsLevels {
    public static void main(String[] paths) throws Exception {
        DebugTools.setRootLevel("ERROR");
        IFormatReader reader = new ChannelSeparator();
        reader.setFlattenedResolutions(false);
        for (String path : paths) {
            try {
                reader.setId(path);
                System.out.println(levels(reader));
                reader.close();
            } catch (Exception cause) {
                throw new AssertionError(path, cause);
            }
        }
    }

    static List<Long> levels(IFormatReader reader) throws Exception {
        if (reader.getSeriesCount() != 1) throw new AssertionError(reader.getSeriesCount() + " series");
        List<Long> crcs = new ArrayList<>();
        for (int level = 0; level < reader.getResolutionCount(); level++) {
            reader.setResolution(level);
            CRC32 crc = new CRC32();
            for (int t = 0; t < reader.getSizeT(); t++) {
                for (int z = 0; z < reader.getSizeZ(); z++) {
                    for (int c = 0; c < reader.getSizeC(); c++) {
                        crc.update(reader.openBytes(reader.getIndex(z, c, t)));
                    }
                }
            }
            crcs.add(crc.getValue());
        }
        return crcs;
    }
}

import ij.CompositeImage;
import ij.ImagePlus;
import ij.io.Opener;
import ij.process.LUT;
import java.io.StringReader;
import java.util.zip.ZipFile;
import javax.xml.XMLConstants;
import javax.xml.transform.Source;
import javax.xml.transform.stream.StreamSource;
import javax.xml.validation.SchemaFactory;

/**
 * Prints how ImageJ shows each file named after the first, a line each. OME-XML is instead validated against the schema in
 * the first, which is the jar of Bio-Formats.
 */
public class Shown {
    public static void main(String[] paths) throws Exception {
        for (int n = 1; n < paths.length; n++) {
            ImagePlus image = new Opener().openImage(paths[n]);
            String description = image.getOriginalFileInfo().description;
            System.out.println(description.startsWith("<") ? validated(description, paths[0]) : shown(image));
        }
    }

    static String shown(ImagePlus image) {
        StringBuilder line = new StringBuilder();
        for (int c = 1; c <= image.getNChannels(); c++) {
            LUT lut = image.isComposite() ? ((CompositeImage) image).getChannelLut(c) : image.getProcessor().getLut();
            double low = image.getCalibration().getCValue(lut.min), high = image.getCalibration().getCValue(lut.max);
            line.append(String.format("%06x-%06x %.0f-%.0f, ", lut.getRGB(0) & 0xffffff, lut.getRGB(255) & 0xffffff, low, high));
        }
        return line + image.getStack().getSliceLabel(image.getStackSize()) + ", " + image.getInfoProperty() + ", " + image.getCompositeMode();
    }

    static String validated(String xml, String jar) throws Exception {
        try (ZipFile zip = new ZipFile(jar)) {
            String[] names = {"external/xml.xsd", "2016-06/ome.xsd"};
            Source[] parts = new Source[names.length];
            for (int n = 0; n < names.length; n++) {
                parts[n] = new StreamSource(zip.getInputStream(zip.getEntry("released-schema/" + names[n])), names[n]);
            }
            SchemaFactory factory = SchemaFactory.newInstance(XMLConstants.W3C_XML_SCHEMA_NS_URI);
            factory.setProperty(XMLConstants.ACCESS_EXTERNAL_SCHEMA, "");
            factory.setProperty(XMLConstants.ACCESS_EXTERNAL_DTD, "");
            factory.newSchema(parts).newValidator().validate(new StreamSource(new StringReader(xml)));
            return "valid";
        }
    }
}

import java.io.File;
import java.io.PrintWriter;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Has Hadoop print each SequenceFile in the directory args[0] to NAME.txt, read in two splits, and
 * write args[2] records in every mode to the directory args[1].
 */
public class SequenceFiles {
  static final Configuration conf = new Configuration();

  public static void main(String[] args) throws Exception {
    for (File file : new File(args[0]).listFiles()) {
      try (PrintWriter out = new PrintWriter(file + ".txt", "UTF-8")) {
        long cut = Math.max(file.length() / 2, 1000); // Hadoop never cuts a header
        print(file, 0, cut, out);
        print(file, cut, Long.MAX_VALUE, out);
      }
    }
    int records = Integer.parseInt(args[2]);
    write(args[1], CompressionType.NONE, "deflate", records);
    for (String codec : new String[] {"deflate", "gzip", "bzip2", "snappy", "lz4"}) {
      write(args[1], CompressionType.BLOCK, codec, records);
      write(args[1], CompressionType.RECORD, codec, records / 100);
    }
  }

  /** Follows the rule of SequenceFileRecordReader. */
  static void print(File file, long start, long end, PrintWriter out) throws Exception {
    try (var in = new SequenceFile.Reader(conf, SequenceFile.Reader.file(new Path(file.toURI())))) {
      Writable key = (Writable) ReflectionUtils.newInstance(in.getKeyClass(), conf);
      Writable value = (Writable) ReflectionUtils.newInstance(in.getValueClass(), conf);
      if (start > in.getPosition()) {
        in.sync(start);
      }
      for (long at = in.getPosition(); in.next(key, value) && !(at >= end && in.syncSeen()); at = in.getPosition()) {
        out.print(key + "\t" + value + "\n");
      }
    }
  }

  static void write(String dir, CompressionType type, String codec, int records) throws Exception {
    try (Writer out = SequenceFile.createWriter(conf,
        Writer.file(new Path(new File(dir, type + "-" + codec).toURI())),
        Writer.keyClass(Text.class), Writer.valueClass(LongWritable.class),
        Writer.compression(type, new CompressionCodecFactory(conf).getCodecByName(codec)))) {
      for (long i = 0; i < records; i++) {
        out.append(new Text("key \u00e9 " + i), new LongWritable(i * i - 100));
      }
    }
  }
}

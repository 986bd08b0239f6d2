import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/** The benchmark's jobs on Hadoop's local runner. Usage: HadoopJobs JOB OUTPUT INPUT... */
public class HadoopJobs {
  static class Words extends Mapper<LongWritable, Text, Text, LongWritable> {
    final Text word = new Text();
    final LongWritable one = new LongWritable(1);

    protected void map(LongWritable at, Text line, Context out) throws IOException, InterruptedException {
      for (var words = new StringTokenizer(line.toString()); words.hasMoreTokens(); out.write(word, one)) {
        word.set(words.nextToken());
      }
    }
  }

  public static class Stats implements Writable {
    long min, max, sum, count;

    public void write(java.io.DataOutput out) throws IOException {
      for (long n : new long[] {min, max, sum, count}) WritableUtils.writeVLong(out, n);
    }

    public void readFields(java.io.DataInput in) throws IOException {
      min = WritableUtils.readVLong(in);
      max = WritableUtils.readVLong(in);
      sum = WritableUtils.readVLong(in);
      count = WritableUtils.readVLong(in);
    }

    public String toString() {
      return min + "\t" + max + "\t" + sum + "\t" + count;
    }
  }

  static class Readings extends Mapper<LongWritable, Text, Text, Stats> {
    final Text station = new Text();
    final Stats stats = new Stats();

    protected void map(LongWritable at, Text line, Context out) throws IOException, InterruptedException {
      String row = line.toString();
      int cut = row.indexOf(';');
      station.set(row.substring(0, cut));
      stats.min = stats.max = stats.sum = Math.round(10 * Double.parseDouble(row.substring(cut + 1)));
      stats.count = 1;
      out.write(station, stats);
    }
  }

  static class MergeStats extends Reducer<Text, Stats, Text, Stats> {
    protected void reduce(Text station, Iterable<Stats> all, Context out) throws IOException, InterruptedException {
      Stats total = new Stats();
      for (Stats s : all) {
        total.min = total.count == 0 ? s.min : Math.min(total.min, s.min);
        total.max = total.count == 0 ? s.max : Math.max(total.max, s.max);
        total.sum += s.sum;
        total.count += s.count;
      }
      out.write(station, total);
    }
  }

  static class Lines extends Mapper<LongWritable, Text, Text, NullWritable> {
    protected void map(LongWritable at, Text line, Context out) throws IOException, InterruptedException {
      out.write(line, NullWritable.get());
    }
  }

  /** Knowing that the lines start evenly from ! to ~ spares Hadoop a sampling pass. */
  static class ByFirstByte extends Partitioner<Text, NullWritable> {
    public int getPartition(Text line, NullWritable none, int parts) {
      return (line.getBytes()[0] - '!') * parts / 94;
    }
  }

  // Sessions and join sort by a key of the form GROUP, tab, ORDER.
  static int groupEnd(byte[] key, int from) {
    while (key[from] != '\t') from++;
    return from;
  }

  static class ByGroup extends Partitioner<Text, Object> {
    public int getPartition(Text key, Object value, int parts) {
      return Math.floorMod(WritableComparator.hashBytes(key.getBytes(), groupEnd(key.getBytes(), 0)), parts);
    }
  }

  static class SameGroup extends Text.Comparator {
    public int compare(byte[] a, int i, int m, byte[] b, int j, int n) {
      i += WritableUtils.decodeVIntSize(a[i]);
      j += WritableUtils.decodeVIntSize(b[j]);
      return compareBytes(a, i, groupEnd(a, i) - i, b, j, groupEnd(b, j) - j);
    }
  }

  static class Clicks extends Mapper<LongWritable, Text, Text, LongWritable> {
    final Text key = new Text();
    final LongWritable time = new LongWritable();

    protected void map(LongWritable at, Text line, Context out) throws IOException, InterruptedException {
      String row = line.toString();
      int end = row.lastIndexOf('\t');
      key.set(line.getBytes(), 0, end); // every time has ten digits, so text order is time order
      time.set(Long.parseLong(row, row.indexOf('\t') + 1, end, 10));
      out.write(key, time);
    }
  }

  static class Visits extends Reducer<Text, LongWritable, Text, Text> {
    protected void reduce(Text key, Iterable<LongWritable> times, Context out) throws IOException, InterruptedException {
      long visits = 0, clicks = 0, last = 0;
      for (LongWritable time : times) {
        if (clicks++ == 0 || time.get() - last > 1800) visits++;
        last = time.get();
      }
      out.write(new Text(key.toString().split("\t")[0]), new Text(visits + "\t" + clicks));
    }
  }

  static class Tagged extends Mapper<LongWritable, Text, Text, Text> {
    final Text key = new Text(), value = new Text();

    protected void map(LongWritable at, Text line, Context out) throws IOException, InterruptedException {
      String[] row = line.toString().split("\t");
      boolean customer = row.length == 2;
      key.set(customer ? row[0] + "\tC" : row[1] + "\tO");
      value.set(customer ? row[1] : row[0] + "\t" + row[2]);
      out.write(key, value);
    }
  }

  static class Joined extends Reducer<Text, Text, Text, Text> {
    final Text name = new Text();

    protected void reduce(Text key, Iterable<Text> values, Context out) throws IOException, InterruptedException {
      if (key.getBytes()[key.getLength() - 1] != 'C') return;
      var rows = values.iterator();
      name.set(rows.next());
      while (rows.hasNext()) out.write(name, rows.next());
    }
  }

  static void steps(Job job, Class<? extends Mapper> mapper, Class<?> value, Class<? extends Reducer> reducer) {
    job.setMapperClass(mapper);
    job.setMapOutputKeyClass(Text.class);
    job.setMapOutputValueClass(value);
    job.setReducerClass(reducer);
  }

  public static void main(String[] args) throws Exception {
    int cores = Runtime.getRuntime().availableProcessors();
    var settings = new Configuration();
    settings.setInt("mapreduce.local.map.tasks.maximum", cores);
    settings.setInt("mapreduce.local.reduce.tasks.maximum", cores);
    settings.setInt("mapreduce.task.io.sort.mb", 400);
    settings.setInt("mapreduce.client.completion.pollinterval", 50);
    settings.setFloat("mapreduce.reduce.shuffle.input.buffer.percent", 0.5f / cores);
    Job job = Job.getInstance(settings);
    job.setNumReduceTasks(cores);
    switch (args[0]) {
      case "wordcount" -> steps(job, Words.class, LongWritable.class, LongSumReducer.class);
      case "stats" -> steps(job, Readings.class, Stats.class, MergeStats.class);
      case "sort" -> steps(job, Lines.class, NullWritable.class, Reducer.class);
      case "sessions" -> steps(job, Clicks.class, LongWritable.class, Visits.class);
      default -> steps(job, Tagged.class, Text.class, Joined.class);
    }
    switch (args[0]) {
      case "wordcount", "stats" -> job.setCombinerClass(job.getReducerClass());
      case "sort" -> job.setPartitionerClass(ByFirstByte.class);
      default -> {
        job.setPartitionerClass(ByGroup.class);
        job.setGroupingComparatorClass(SameGroup.class);
      }
    }
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    for (int i = 2; i < args.length; i++) FileInputFormat.addInputPath(job, new Path(args[i]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}

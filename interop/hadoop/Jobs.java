import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/**
 * Stands in for the hadoop command, to spare a JVM for each call. Each line of stdin is an id and the
 * arguments of a call, with NULs between them; the answer is "status ID N". Calls run side by side.
 * With the argument "yarn", jobs run on a YARN cluster that it starts, and otherwise in the local runner.
 */
public class Jobs {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.set("hadoop.tmp.dir", System.getProperty("java.io.tmpdir"));
    conf.set("mapreduce.jobtracker.staging.root.dir", System.getProperty("java.io.tmpdir"));
    conf.setInt("mapreduce.client.completion.pollinterval", 20);
    conf.setInt("mapreduce.client.progressmonitor.pollinterval", 20);
    conf.setInt("mapreduce.task.io.sort.mb", 4);
    MiniMRYarnCluster cluster = args[0].equals("yarn") ? startYarn(conf) : null;
    Configuration shared = cluster == null ? conf : cluster.getConfig();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split("\0", -1);
      new Thread(() -> System.out.println("status " + words[0] + " " + run(new Configuration(shared), words))).start();
    }
    if (cluster != null) {
      cluster.stop(); // which ends its containers
    }
    Runtime.getRuntime().halt(0);
  }

  static int run(Configuration conf, String[] words) {
    try {
      if (words[1].equals("fs")) {
        return ToolRunner.run(conf, new FsShell(), Arrays.copyOfRange(words, 2, words.length));
      }
      return ToolRunner.run(conf, new StreamJob(), Arrays.copyOfRange(words, 3, words.length));
    } catch (Throwable e) {
      e.printStackTrace();
      return 255;
    }
  }

  static MiniMRYarnCluster startYarn(Configuration conf) {
    String quick = "-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED";
    conf.set("yarn.app.mapreduce.am.command-opts", quick);
    conf.set("mapred.child.java.opts", quick);
    conf.set("mapreduce.admin.user.env", "WASMR_CACHE=" + System.getenv("WASMR_CACHE"));
    conf.setInt("mapreduce.client.progressmonitor.pollinterval", 500);
    conf.setInt("yarn.app.mapreduce.am.resource.mb", 1024);
    conf.setInt("yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", 200);
    conf.setInt("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 200);
    conf.setInt("yarn.minicluster.yarn.nodemanager.resource.memory-mb", 6144);
    conf.setFloat("yarn.scheduler.capacity.maximum-am-resource-percent", 0.5f);
    conf.set("yarn.scheduler.capacity.root.queues", "default");
    conf.setInt("yarn.scheduler.capacity.root.default.capacity", 100);
    conf.setBoolean("yarn.nodemanager.disk-health-checker.enable", false);
    // A node checks its disk once as it starts even so, and by default drops one that is 90% full.
    conf.setFloat("yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", 100f);
    conf.setBoolean("mapreduce.map.speculative", false);
    conf.setBoolean("mapreduce.reduce.speculative", false);
    MiniMRYarnCluster cluster = new MiniMRYarnCluster("yarn", 1);
    cluster.init(conf);
    cluster.start();
    return cluster;
  }
}

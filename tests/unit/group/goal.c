/* Pins the digests that instances have in annotations. If one changed, an upgrade of dvpnode would
 * start a rollout in every group. Each is the SHA-256 of compact JSON with sorted keys. */
#include "group/goal.h"

#include "group/template.h"
#include "tests/unit/test.h"

static void assert_class_digest(const char *spec, const char *expected)
{
    g_autofree char *text = g_strdup_printf("{'kind':'DVPInstanceClass','spec':%s}", spec);
    g_autoptr(InstanceClass) class = as_instance_class(test_object(text));
    GroupGoal goal = goal_read(NULL, class);
    g_assert_cmpstr(goal.class_digest, ==, expected);
    goal_clear(&goal);
}

static void assert_template_digest(const char *spec, const char *expected)
{
    g_autofree char *text =
        g_strdup_printf("{'kind':'DVPInstanceGroup','spec':{'template':{'spec':%s}}}", spec);
    g_autoptr(InstanceGroup) group = as_instance_group(test_object(text));
    g_autofree char *digest = template_digest(group);
    g_assert_cmpstr(digest, ==, expected);
}

TEST(the_class_digest_has_the_gpus_sorted)
{
    assert_class_digest(
        "{'virtualMachine':{'virtualMachineClassName':'generic','cpu':{'cores':2,"
        "'coreFraction':'100%'},'memory':{'size':'4Gi'},'bootloader':'EFI',"
        "'gpus':[{'gpuClassName':'b'},{'gpuClassName':'a'}],'additionalLabels':{'z':'1',"
        "'a':''},'nodeSelector':{'zone':'x'},'tolerations':[{'key':'k',"
        "'tolerationSeconds':0}]},'rootDisk':{'size':'20Gi',"
        "'image':{'kind':'ClusterVirtualImage','name':'ubuntu'}},'etcdDisk':{'size':'5Gi',"
        "'storageClass':''}}",
        "07a105e1aaad582c5117d82855b0567e756e1e420de5264d51343dada10e75cf");
}

TEST(the_class_digest_keeps_empty_values_except_gpus)
{
    assert_class_digest(
        "{'virtualMachine':{'virtualMachineClassName':'generic','cpu':{'cores':2,"
        "'coreFraction':'100%'},'memory':{'size':'4Gi'},'bootloader':'EFI','gpus':[],"
        "'tolerations':[],'additionalAnnotations':{},'nodeSelector':{}},"
        "'rootDisk':{'size':'20Gi','image':{'kind':'ClusterVirtualImage',"
        "'name':'ubuntu'}},'additionalDisks':[]}",
        "2055f06c3df089b95edc0edb7d91f9b6bd4215431e779db5c5549d402f549f7d");
}

TEST(the_template_digest_omits_the_class_and_the_policy)
{
    assert_template_digest("{'instanceClassName':'worker','updatePolicy':'Recreate',"
                           "'virtualMachineIPAddressName':'ip',"
                           "'cloudInit':{'userData':'#cloud-config\\nhostname: a/b\\n'}}",
                           "a554def136176a14db9f3847dfaa93b53dca24747402ea13f2f0f92ae6eff14f");
}

TEST(the_template_digest_omits_the_spread_and_an_empty_cloud_init)
{
    assert_template_digest("{'instanceClassName':'worker','updatePolicy':'InPlace','cloudInit':{},"
                           "'topologySpreadConstraints':[]}",
                           "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
}

TEST(the_template_digest_keeps_empty_strings)
{
    assert_template_digest("{'instanceClassName':'worker','virtualMachineIPAddressName':'',"
                           "'cloudInit':{'userData':''}}",
                           "647728977bf031086081a530a8f1e6c628a63f36aaf4302e9fe07097323d091f");
}
